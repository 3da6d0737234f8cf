"""The `prepare` functions of the bundled studies, for the preprocessing that YAML cannot express."""

import numpy as np
import pandas as pd

DAYS_IN_A_YEAR = 365.25
# ICD-9 chapters by their first code.
CHAPTERS = {
    1: "infection",
    140: "cancer",
    240: "other endocrine",
    250: "diabetes",
    251: "other endocrine",
    280: "other",
    290: "mental",
    320: "other",
    390: "circulatory",
    460: "respiratory",
    520: "digestive",
    580: "genitourinary",
    630: "pregnancy",
    680: "skin",
    710: "musculoskeletal",
    740: "other",
    780: "symptoms only",
    800: "injury",
}


def medicare(table: pd.DataFrame) -> pd.DataFrame:
    """Convert age from decades to years, and income from tens of thousands of dollars to dollars."""
    return table.assign(age=(table["age"] * 10).round(), income=(table["income"] * 10_000).round())


def houses(table: pd.DataFrame) -> pd.DataFrame:
    """Add a random gender as a negative control."""
    return table.assign(random_gender=_random_gender(np.arange(len(table))))


def diabetes(table: pd.DataFrame) -> pd.DataFrame:
    """Replace diagnosis codes, in place, with their ICD-9 chapters, and return the table.

    Diabetes has a category of its own. E and V codes become "other", and missing codes stay missing.
    """
    for name in ("diag_1", "diag_2", "diag_3"):
        code = pd.to_numeric(table[name], errors="coerce")
        chapter = pd.cut(code, [*CHAPTERS, 1000], right=False, labels=list(CHAPTERS.values()), ordered=False)
        table[name] = chapter.astype(object).fillna("other").where(table[name].notna())
    return table


def loans(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with AGE, YEARS_EMPLOYED, YEARS_SINCE_ID and YEARS_SINCE_PHONE_CHANGE added.

    They come from the DAYS columns, which count backwards from the application, and are never negative. AGE
    is in whole years, rounded down, and the others have one decimal.
    """

    def years(name: str) -> pd.Series:
        return table[name].abs() / DAYS_IN_A_YEAR

    return table.assign(
        AGE=np.floor(years("DAYS_BIRTH")),
        YEARS_EMPLOYED=years("DAYS_EMPLOYED").round(1),
        YEARS_SINCE_ID=years("DAYS_ID_PUBLISH").round(1),
        YEARS_SINCE_PHONE_CHANGE=years("DAYS_LAST_PHONE_CHANGE").round(1),
    )


def listings(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with a count of amenities, three indicators, and a random gender for each host.

    The indicators are "yes" or "no", for a TV, air conditioning and an elevator. Missing amenities count as
    none.
    """
    amenities = table["amenities"].fillna("{}")
    return table.assign(
        amenity_count=amenities.str.count(",") + (amenities != "{}"),
        has_tv=np.where(amenities.str.contains("TV"), "yes", "no"),
        has_air_conditioning=np.where(amenities.str.contains("Air Conditioning"), "yes", "no"),
        has_elevator=np.where(amenities.str.contains("Elevator"), "yes", "no"),
        random_gender=_random_gender(pd.factorize(table["host_id"])[0]),
    )


def _random_gender(owners: np.ndarray) -> np.ndarray:
    """Return a random gender for each row, drawn once per owner: a negative control for fairness tests."""
    return np.random.default_rng(0).choice(["female", "male"], owners.max() + 1)[owners]


def bikes(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with a readable date in `day`, and the weather in its original units.

    `temp`, `hum` and `windspeed` are converted from a 0-to-1 scale, and rounded. `dteday` must have a
    datetime dtype.
    """
    return table.assign(
        day=table["dteday"].dt.strftime("%d %B %Y").str.lstrip("0"),
        temp=(table["temp"] * 47 - 8).round(1),
        hum=(table["hum"] * 100).round(),
        windspeed=(table["windspeed"] * 67).round(1),
    )
