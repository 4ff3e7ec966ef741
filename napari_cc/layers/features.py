"""A table as the features of a Labels layer, which napari shows on hovering."""

import numpy as np
import pandas as pd

from napari_cc_kernels import Stats

_NOTE = "figures"


def features_of(table: Stats) -> pd.DataFrame:
    """Hovering finds a row through the `index` column; napari's own table goes by row number."""
    ids = table["label"]
    features = pd.DataFrame({"index": ids, **table}).drop(columns="label")
    if np.array_equal(ids, np.arange(1, len(ids) + 1)):
        # A blank row 0, which no id finds, makes row i object i.
        whole = {name: "Int64" for name, dtype in features.dtypes.items() if dtype.kind == "i"}
        features = features.astype(whole).set_axis(ids).reindex(range(len(ids) + 1))
        features["index"] = np.append(-1, ids)
        return features
    # Painting can put one id in several frames, and napari would show one frame's figures for all.
    return features[~features["index"].duplicated(keep=False)].reset_index(drop=True)


def note_for_all(table: Stats, note: str) -> pd.DataFrame:
    """Features that show `note` in place of each object's figures."""
    ids = np.unique(np.append(0, table["label"]))
    return pd.DataFrame({"index": ids, _NOTE: pd.Categorical([note]).repeat(len(ids))})


def own_columns(features: pd.DataFrame, table: Stats) -> list[str]:
    """The columns that the user added."""
    return [name for name in features if name not in ("index", _NOTE, *table)]


def own_values(
    features: pd.DataFrame, table: Stats, earlier: pd.DataFrame | None
) -> pd.DataFrame | None:
    """The user's columns by id, with the `earlier` values of objects that a filter now hides."""
    own = own_columns(features, table)
    if not own or "index" not in features:
        return None
    values = pd.concat([features, earlier])[["index", *own]]
    return values.drop_duplicates("index")
