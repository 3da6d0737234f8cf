"""The values of a sensitive column that name no group: missing values, and refusals to answer."""

import re

from auditfolio.experiments.data.parsing.spelling import NO_LABEL, fold, without_accents

_TELL = r"(say|answer|state|disclose|specify|respond|tell|share|report|provide|self identify|identify$)"
_TOLD = (
    r"(stated|said|answered|disclosed|specified|provided|given|reported|recorded|declared|known|available"
    r"|applicable|collected|asked|obtained|indicated|entered)"
)
# Each is sought anywhere in the value, as in "I do not wish to answer" or "Race not available".
_PHRASES = re.compile(
    "|".join(
        [
            rf"\b(not|dont|decline[ds]?|refuse[ds]?|unable|unwilling)( \w+){{0,2}} (to )?{_TELL}\b",
            rf"\bnot {_TOLD}\b",
            r"\b(prefers?|preferred|rather) not\b",
            r"\b(dont|do not|does not) know\b",
            r"\bno (answer|response|reply|information|data)\b",
            r"\bkeine angabe",
            r"\b(ne (souhaite|veut|veux)|prefere ne) pas\b",
            r"\b(prefiero no|prefiro nao|preferisco non|zeg ik liever niet)\b",
        ]
    )
)
# Each must be the whole value, apart from who gave it: "Refused" and "Patient declined".
_WORDS = re.compile(
    r"((patient|client|applicant|respondent) )?"
    r"(declined?|refused|refusal|withheld|missing|blank|unknown|unknown invalid|unk|xna|pnts|unavailable"
    r"|un(disclosed|specified|stated|reported|recorded|declared|answered)|unbekannt|inconnue?|desconocid[oa]"
    r"|non (renseigne|precise)e?|no (contesta|consta))"
    r"( (or )?(unknown|declined|refused|missing))?"
)
# "Asian, not specified" and "Other race not stated above" are groups of their own.
_QUALIFIED = re.compile(
    r"^(?!(race|sex|gender|ethnicity|age|unknown|declined|refused)\b).+[,(:–-] ?not |\bother\b"
)


def is_no_answer(level: str) -> bool:
    """Whether a category of a sensitive column says only that the person's group is not known.

    Refusals and words for unknown count, in several languages, as do markers such as `N/A`. A plain `NA` does
    not, since it can name a country. Nor does a group with a qualifier, such as "Asian, not specified".
    """
    folded = fold(level)
    # NA can stand for a country or a people.
    if folded in NO_LABEL - {"na"}:
        return True
    words = " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", without_accents(folded))))
    return bool(_WORDS.fullmatch(words) or (_PHRASES.search(words) and not _QUALIFIED.search(folded)))
