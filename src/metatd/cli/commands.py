"""The commands, by the year's work, each with an example. Its files are the README's."""

COMMANDS = {
    "Prepare": {
        "demo": "demo",
        "check": "check train.csv --taxonomy taxonomy.csv",
        "audit": "audit train.csv --taxonomy taxonomy.csv -o audited.xlsx",
    },
    "Train": {
        "train": "train train.csv --taxonomy taxonomy.csv -o codes.metatd",
        "evaluate": "evaluate codes.metatd test.csv --precision 0.9",
        "info": "info codes.metatd",
    },
    "Code": {
        "classify": 'classify codes.metatd "goat cheese making" --explain',
        "predict": "predict codes.metatd new.csv --precision 0.9 -o coded.xlsx",
    },
    "Review and publish": {
        "serve": "serve codes.metatd --review coded.xlsx --ledger year.db",
        "merge": "merge coded.xlsx --ledger year.db -o finished.xlsx",
        "totals": "totals codes.metatd new.csv --depth 2 -o totals.xlsx",
    },
    "When the texts or the codes change": {
        "calibrate": "calibrate codes.metatd sample.csv -o renewed.metatd",
        "migrate": "migrate train.csv --taxonomy edition.csv --concordance table.csv -o moved.xlsx",
    },
    "Research": {
        "compare": "compare train.csv --taxonomy taxonomy.csv --methods rcut,beam",
    },
}
