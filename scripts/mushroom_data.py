"""Writes source/mushrooms/mushrooms.csv: a fifth of UCI Mushroom (CC BY 4.0, doi:10.24432/C5959T).

The R package cba holds all 8,124 rows in their original order, with words for values:

    apt-get download r-cran-cba && dpkg-deb -x r-cran-cba_*.deb cba
    pip install rdata scikit-learn
    python scripts/mushroom_data.py cba/usr/lib/R/site-library/cba/data/Mushroom.rda
"""

import argparse
from pathlib import Path

import rdata
from sklearn.model_selection import train_test_split

CSV = Path(__file__).resolve().parents[1] / "source" / "mushrooms" / "mushrooms.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rda", type=Path, help="Mushroom.rda")
    table = rdata.read_rda(parser.parse_args().rda, default_encoding="ascii")["Mushroom"].astype(object)
    table = table.rename(columns={"bruises?": "bruises"}).replace("ibrous", "fibrous")
    table = table.fillna({"stalk-root": "bulbous"})
    _, subset = train_test_split(table, test_size=0.2, random_state=42, stratify=table["class"])
    subset.to_csv(CSV, index=False, lineterminator="\n")
    print(f"Wrote {len(subset)} rows to {CSV}")


if __name__ == "__main__":
    main()
