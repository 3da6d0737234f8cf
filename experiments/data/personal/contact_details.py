"""Recognise columns of phone numbers, street addresses and email addresses by their values."""

import re
from collections.abc import Callable, Sequence

from auditfolio.experiments.data.personal import lexicon

# The share of a column's values that must have a form that little else has.
MIN_SHARE = 0.5
# People write phone numbers in many ways, so fewer need have the punctuation if most have the length.
MIN_SHARE_PUNCTUATED = 0.25
# Plain digits could be amounts or codes, so nearly all must be assigned numbers of one country.
MIN_SHARE_ASSIGNED = 0.9
MIN_ASSIGNED_NUMBERS = 3
# Random digits are often a valid mobile number somewhere, so that evidence needs varied values.
MIN_MOBILE_PREFIXES = 6
MIN_PHONE_DIGITS = 7
MAX_PHONE_DIGITS = 15

_EMAIL = re.compile(r"\w@[\w-]+\.\w")
_PHONE_HEADING = re.compile(
    r"(tele|cell|mobile)?phone|tel|telefon[eo]?|telefoon|telefonnummer|rufnummer|mobile?|cell|handy|portable"
    r"|movil|celular|cellulare|fax|msisdn|whatsapp|landline"
)
_CODE_HEADING = re.compile(
    r"code|fips|geoid|tract|sku|isbn|ean|upc|gtin|ndc|amount|amt|price|value|total|population|pop|time|timestamp"
)
_PHONE_SHAPE = re.compile(r"\(?\+?[\d\s()./-]+")
_PHONE_EXTRAS = re.compile(r"(?i)^(?:'|tel[.:]*)\s*|\s*(?:x|ext\.?)\s*\d+$")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\(\d{3}\) ?|[2-9]\d\d[ ./-])\d{3}[ .-]\d{4}")
# A trunk prefix or an area code in brackets, and then groups of digits.
_NATIONAL = re.compile(r"(?:\(\d{2,5}\) ?|0[1-9]\d{0,3}(?: ?[/-] ?|[ .]))\d{2,8}(?:[ .-]\d{2,5}){0,3}")
_BRITISH_MOBILE = re.compile(r"07[1-9]\d{8}")
_OTHER_CODES = re.compile(
    r"""
    -.* | \+?\d+\.\d+                 # negative numbers and decimals
    | \d\d[./-]\d\d[./-]\d{4}\b.*     # dates
    | (19|20)\d\d[./-].*              # dates, and serial numbers that start with a year
    | \d{5}-\d{4}                     # ZIP+4 codes
    | \d{4,5}-\d{3,4}-\d\d?           # national drug codes
    """,
    re.VERBOSE,
)
_COUNTRIES = ("GB", "FR", "DE", "ES", "IT", "NL", "PL", "PT", "IN", "AU", "BR", "CN", "JP", "ZA", "NG")

_HOUSE_NUMBER = r"\d{1,5}[a-z]?(?:[-/]\d{1,4}[a-z]?)?"
_NAME = r"[^\W\d_][\w'.-]*"
# The commonest suffixes, with the abbreviations that Faker's list lacks.
_PLAIN_SUFFIXES = (
    "street|st|road|rd|avenue|ave|av|lane|ln|boulevard|blvd|dr|ct|pl|hwy|pkwy|ter|cres|sq|cir|close"
)
_ENGLISH = re.compile(
    rf"(?:^|, ?|\b(?:flat|apt|studio|unit|suite)\.? (?:\w+ )?){_HOUSE_NUMBER},? ((?:[\w'.-]+ ?){{2,6}})"
)
# `4 wheel drive` and `18 hole course` are no addresses.
_UNITS = re.compile(
    r"(wheel|door|speed|hole|lane|way|point|star|bed|bedroom|room|stor(e)?y|year|month|week|day|hour|minute|mile"
    r"|km|m|mg|ml|gb|tb|inch|to|or|and|per)s?"
)
_STREET_ENDINGS = (
    r"strasse|str\.?|weg|platz|gasse|allee|damm|ufer|straat|laan|gracht|plein|kade|dreef|singel|vej|gade"
    r"|gatan?|vagen|torget|veien|vegen|katu|\w{3}tie|kuja| utca| ut"
)
# The commonest prefixes, with the abbreviations that Faker's lists lack.
_PLAIN_PREFIXES = "calle|c/|avda|av|plaza|carrer|carrera|via|rua|rue|chemin|ul|ulica|al|aleja|plac|ул|улица"
# Calle Mayor 5, Via Roma 10, Rua Augusta 24, ul. Długa 7.
_PREFIXED = re.compile(rf"([^\s.]+)\.? (?:{_NAME},? ){{1,6}}(?:n[o.]+ ?)?{_HOUSE_NUMBER}(?:$|[, ])")
_FRENCH_STREETS = "rue|avenue|av|boulevard|bd|chemin|impasse|allee|quai|cours|route|place"
_POSTCODE = r"[a-z]{2} \d{5}|[a-z]{1,2}\d\w? \d[a-z]{2}"
_OTHER_ADDRESSES = re.compile(
    "|".join(
        [
            # Hauptstraße 5, Berliner Str. 12, Keizersgracht 1, Storgatan 3, Váci utca 8.
            rf"(?:{_STREET_ENDINGS}) {_HOUSE_NUMBER}\b",
            # 12, rue de la Paix.
            rf"\b{_HOUSE_NUMBER}(?: bis| ter)?,? (?:{_FRENCH_STREETS})\.? {_NAME}",
            r"\b(?:p\.? ?o\.? box|postfach|postbus) \d",
            # A street without a house number, but with a US or British postcode.
            rf"\b(?:{_PLAIN_SUFFIXES}|way|place|drive)\b.*,.* (?:{_POSTCODE})\b",
        ]
    )
)
MAX_ADDRESS_LENGTH = 150


def are_emails(values: Sequence[str]) -> bool:
    """Return whether at least half of a column's distinct `values` contain an email address."""
    return _share(_EMAIL.search, values) >= MIN_SHARE


def are_addresses(values: Sequence[str]) -> bool:
    """Return whether at least half of a column's distinct `values` are street addresses."""
    return _share(_is_address, values) >= MIN_SHARE


def are_phone_numbers(values: Sequence[str], heading: Sequence[str], declared_number: bool) -> bool:
    """Return whether a column's distinct `values`, as the table writes them, are phone numbers.

    At least half must have a phone number's shape. Then a `heading` (the words of the column's name) such as
    `mobile` is enough, and so is typical punctuation. Otherwise nearly all must be assigned numbers. That
    last test is skipped for a `declared_number`, and under a heading such as `code` or `amount`.
    """
    texts = [_PHONE_EXTRAS.sub("", value) for value in values]
    numbers = [text for text in texts if _has_phone_shape(text)]
    if not numbers or len(numbers) < MIN_SHARE * len(values):
        return False
    if _is_phone_heading(heading) or _share(_is_written_as_phone_number, texts) >= MIN_SHARE_PUNCTUATED:
        return True
    if declared_number or any(map(_CODE_HEADING.fullmatch, heading)):
        return False
    return _are_assigned(numbers)


def _share(test: Callable[[str], object], values: Sequence[str]) -> float:
    """Return the share of `values` that pass `test`, or 0 if there are none."""
    return sum(bool(test(value)) for value in values) / max(len(values), 1)


def _is_address(value: str) -> bool:
    """Return whether the value has a street with a house number or postcode, or is a post office box.

    A value without a digit, or longer than MAX_ADDRESS_LENGTH, never counts. Nor does a measure such as `4
    wheel drive`.
    """
    if len(value) > MAX_ADDRESS_LENGTH or not re.search(r"\d", value):
        return False
    text = lexicon.normalise(value)
    if _OTHER_ADDRESSES.search(text):
        return True
    if (prefixed := _PREFIXED.match(text)) and _is_street_prefix(prefixed[1]):
        return True
    for street in _ENGLISH.findall(text):
        first, *rest = street.replace(".", " ").split() or [""]
        if not _UNITS.fullmatch(first) and any(map(_is_street_suffix, rest)):
            return True
    return False


def _is_street_prefix(word: str) -> bool:
    """Return whether a normalised word starts street names, as `calle` does.

    One that only Faker lists does not count if it is also an ordinary word.
    """
    if re.fullmatch(_PLAIN_PREFIXES, word):
        return True
    return word in lexicon.street_prefixes() and word not in lexicon.ordinary_words()


def _is_street_suffix(word: str) -> bool:
    return bool(re.fullmatch(_PLAIN_SUFFIXES, word)) or word in lexicon.street_suffixes()


def _is_phone_heading(heading: Sequence[str]) -> bool:
    """Return whether the heading is like `mobile` or `home_tel_no`, but not like `mobile_revenue`."""
    words = [word for word in heading if word not in ("no", "nr", "num", "number")]
    return bool(words and _PHONE_HEADING.fullmatch(words[-1]))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _has_phone_shape(text: str) -> bool:
    """Return whether the text has a phone number's characters and length, and is no date or other code."""
    if not _PHONE_SHAPE.fullmatch(text) or _OTHER_CODES.fullmatch(text):
        return False
    return MIN_PHONE_DIGITS <= len(_digits(text)) <= MAX_PHONE_DIGITS


def _is_written_as_phone_number(text: str) -> bool:
    """Return whether the punctuation and the length are a phone number's. It need not be assigned.

    North American, national and international formats count. The only bare digits that count are a British
    mobile number's.
    """
    if not _has_phone_shape(text):
        return False
    if _NORTH_AMERICAN.fullmatch(text):
        return True
    if _NATIONAL.fullmatch(text):
        return 9 <= len(_digits(text)) <= 12
    if re.match(r"\(?\+|00[1-9]\d{0,2}[ -]", text):
        return _is_possible(re.sub(r"^00", "+", text))
    return bool(_BRITISH_MOBILE.fullmatch(text))


def _is_possible(text: str) -> bool:
    """Return whether an international number has a possible length for its country."""
    import phonenumbers

    try:
        number = phonenumbers.parse(text)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE


def _are_assigned(numbers: list[str]) -> bool:
    """Return whether nearly all the numbers lie in ranges that one country has assigned to phones.

    It is False for fewer than three numbers, for short or mostly round ones, and for very unequal lengths.
    North American and international numbers may be of any kind. Other national ones must be mobile numbers
    and, without a leading 0, must vary in their first digits.
    """
    digits = [_digits(number) for number in numbers]
    lengths = [len(number) for number in digits]
    are_round = _share(lambda number: number.endswith("000"), digits) >= MIN_SHARE
    if len(digits) < MIN_ASSIGNED_NUMBERS or min(lengths) < 9 or max(lengths) > min(lengths) + 2 or are_round:
        return False
    if min(lengths) >= 10 and _nearly_all_valid(digits, "US", mobile_only=False):
        return True
    international = [f"+{number.removeprefix('00')}" for number in digits]
    if min(lengths) >= 11 and _nearly_all_valid(international, None, mobile_only=False):
        return True
    if all(number.startswith("0") for number in digits):
        return any(_nearly_all_valid(digits, country, mobile_only=True) for country in _COUNTRIES)
    # Timestamps, and series such as a population by year, differ little in their first digits.
    prefixes = {number[:3] for number in digits}
    if len(prefixes) < MIN_MOBILE_PREFIXES or all(prefix.startswith("1") for prefix in prefixes):
        return False
    return any(_nearly_all_valid(digits, country, mobile_only=True) for country in _COUNTRIES)


def _nearly_all_valid(numbers: list[str], country: str | None, mobile_only: bool) -> bool:
    """Return whether MIN_SHARE_ASSIGNED of the numbers are valid in `country`; None means international.

    With `mobile_only`, a number counts only if it may be a mobile phone's. It is True for no numbers.
    """
    import phonenumbers

    mobile = (phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE)
    failures = 0
    for text in numbers:
        try:
            kind = phonenumbers.number_type(phonenumbers.parse(text, country))
        except phonenumbers.NumberParseException:
            kind = phonenumbers.PhoneNumberType.UNKNOWN
        is_valid = kind in mobile if mobile_only else kind != phonenumbers.PhoneNumberType.UNKNOWN
        failures += not is_valid
        if failures > (1 - MIN_SHARE_ASSIGNED) * len(numbers):
            return False
    return True
