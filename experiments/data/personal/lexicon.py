"""Lists of given names, surnames, places and ordinary words, taken from Faker's locale providers.

Each list is loaded when it is first needed. Its entries are normalised as by `normalise`.
"""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from auditfolio.experiments.data.parsing.spelling import without_accents

_REGIONS = "countries|states|provinces|regions|counties|cantons|departments|prefectures|union_territories"
# Faker lists every village of some countries, and villages share their names with very many people.
MAX_TOWNS_PER_LOCALE = 700

# Faker has no lists of the following, and many of their words are also names.
_GROUPS = """
    african american arab asian caucasian european hispanic indian latina latino latinx maori native pacific
    roma buddhist catholic christian hindu islam jain jew jewish muslim protestant sikh
    male female man woman men women boy girl mann frau homme femme single married widow
"""
_CALENDAR = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec januar februar mai juni juli avril juin abril mayo julio
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun
    spring summer autumn fall winter
"""
_BRANDS = """
    alfa aston audi bentley benz chevrolet chrysler dodge ferrari fiat ford honda hyundai jaguar kia lexus
    lincoln mazda mercedes mercury mitsubishi nissan opel porsche renault romeo seat skoda subaru suzuki tesla
    toyota volvo amex visa
"""
_PRODUCE = """
    almond amber apple basil bean berry brandy candy cherry cinnamon clover cocoa coco coffee ginger grape
    hazel honey jade kale kiwi lemon mango maple mint oak olive peach pearl pepper pine rice rose ruby sage
    sherry
"""
_TRADES = "baker barber butcher carpenter cook driver farmer gardener mason miller painter porter tailor"
# Faker invents the cities of English-speaking countries. These real ones are also people's names.
_CITIES = """
    adelaide alexandria arlington augusta aurora austin boston bradford bristol charlotte chester cleveland
    columbia columbus dallas darwin dayton denver detroit durham eugene florence geneva hamilton houston hull
    irving jackson kingston lancaster leeds lincoln madison memphis milan newcastle orlando paris phoenix
    portland preston raleigh regina richmond rochester salem savannah sofia sydney valencia victoria york
"""
_CONTINENTS = "africa america americas asia europe oceania"
_SCALES = (
    "min max med mid mild fair low high bad good poor yes no si ja nein oui non urban rural basic premium"
)


def normalise(text: str) -> str:
    """Return the text in lower case and without accents."""
    return without_accents(text).casefold().replace("’", "'")


@cache
def given_names() -> frozenset[str]:
    return _normalised(_lists("person", r"first_(romanized_)?names(_\w+)?|first_name_\w*pairs"))


@cache
def surnames() -> frozenset[str]:
    return _normalised(_lists("person", r"(\w+_)?last_(romanized_)?names(_\w+)?|last_name_pairs"))


@cache
def places() -> frozenset[str]:
    """Return the names of countries, their regions and their larger towns.

    They are spelt as `normalise` returns them.
    """
    from faker.providers import geo

    towns = _lists("address", "cities|city_names|real_city_names")
    return _normalised(
        [
            *_lists("address", _REGIONS),
            *(entries for entries in towns if len(entries) <= MAX_TOWNS_PER_LOCALE),
            _CITIES.split(),
            _CONTINENTS.split(),
            [name for _, _, name, *_ in geo.Provider.land_coords],
            [zone.rpartition("/")[2].replace("_", " ") for *_, zone in geo.Provider.land_coords],
        ]
    )


@cache
def ordinary_words() -> frozenset[str]:
    """Return common English words, and words for colours, jobs, languages, groups, dates, cars and foods.

    They are spelt as `normalise` returns them.
    """
    from faker.providers import color, job, person
    from faker.providers.lorem import en_US

    return _normalised(
        [
            en_US.Provider.word_list,
            *en_US.Provider.parts_of_speech.values(),
            color.Provider.all_colors,
            person.Provider.language_names,
            re.findall(r"\w{3,}", " ".join(job.Provider.jobs)),
            " ".join([_GROUPS, _CALENDAR, _BRANDS, _PRODUCE, _TRADES, _SCALES]).split(),
        ]
    )


@cache
def street_suffixes() -> frozenset[str]:
    """Return the last words of English street names, such as `road` and `meadows`."""
    from faker.providers.address import en_AU, en_US

    return _normalised([en_US.Provider.street_suffixes, en_AU.Provider.street_suffixes])


@cache
def street_prefixes() -> frozenset[str]:
    """Return the first words of street names in Romance languages and Polish, such as `calle` and `rua`.

    They are normalised, and abbreviations have no final full stop.
    """
    from faker.providers.address import es_ES, es_MX, it_IT, pl_PL, pt_BR, pt_PT

    providers = [es_ES.Provider, es_MX.Provider, pl_PL.Provider, pt_BR.Provider, pt_PT.Provider]
    # Faker calls the Italian ones suffixes, although they come first.
    lists = [it_IT.Provider.street_suffixes]
    lists += [getattr(provider, "street_prefixes", ()) for provider in providers]
    return frozenset(prefix.rstrip(".") for prefix in _normalised(lists))


def _lists(provider: str, attribute_pattern: str) -> Iterator[Any]:
    """Yield the word lists of every locale of a Faker provider, such as "address".

    An attribute's whole name must match the pattern. Each is yielded as it is: a tuple, list, set or mapping.
    Inherited attributes are skipped.
    """
    package = importlib.import_module(f"faker.providers.{provider}")
    for locale in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{locale.name}")
        for attribute, entries in vars(getattr(module, "Provider", object)).items():
            if isinstance(entries, tuple | list | set | Mapping) and re.fullmatch(
                attribute_pattern, attribute
            ):
                yield entries


def _normalised(lists: Iterable[Iterable[Any]]) -> frozenset[str]:
    """Return all the lists' entries, normalised.

    An entry is a text, or a tuple of spellings such as a canton's code and its name.
    """
    texts: set[str] = set()
    for entries in lists:
        for entry in entries:
            if isinstance(entry, str):
                texts.add(entry)
            elif isinstance(entry, tuple):
                texts.update(part for part in entry if isinstance(part, str))
    # One call on the joined text is much faster than a call for each entry.
    return frozenset(normalise("\n".join(texts)).split("\n"))
