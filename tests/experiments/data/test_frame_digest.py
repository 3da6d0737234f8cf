"""The digest of a DataFrame that holds images."""

import numpy as np
import pandas as pd
from PIL import Image

from auditfolio.experiments.data.readers.dataframes import digest


def test_the_same_bytes_in_another_shape_or_type_have_another_digest():
    pixels = np.arange(24, dtype=np.uint8)
    wide, tall = pixels.reshape(4, 6), pixels.reshape(6, 4)
    images = [wide, tall, wide.view(np.int8), Image.fromarray(wide), Image.fromarray(tall)]

    def digest_of(image):
        return digest(pd.DataFrame({"image": pd.Series([image], dtype=object)}))

    assert len(set(map(digest_of, images))) == len(images)
    assert digest_of(wide.copy()) == digest_of(wide)
