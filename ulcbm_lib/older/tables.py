"""Result tables of formats 1 to 4, with the columns that today's figures read."""

import pandas as pd


def upgraded(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "validity" and "controlled" not in table:
        return table.assign(controlled=~table["loss"].isin(["dis_per_box", "dis_printed"]))
    if name == "cca_vs_nec" and "set" not in table:
        return table.assign(set="positive-terms")
    if name in ("leads", "backbone_leads") and "method" not in table:
        return table.assign(method="ulcbm")
    if name == "concept_auc":
        sequential = (table["method"] == "ulcbm") & (table["training"] == "sequential")
        return table.assign(method=table["method"].mask(sequential, "ulcbm-sequential"))
    return table
