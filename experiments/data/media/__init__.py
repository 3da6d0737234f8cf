"""A domain's images or texts, which its models read in place of columns."""

from auditfolio.experiments.data.media.images import Images
from auditfolio.experiments.data.media.texts import Texts

Media = Images | Texts
