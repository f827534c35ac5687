"""The commands, grouped by the year's work. The examples use the README's files."""

from typing import NamedTuple


class Command(NamedTuple):
    group: str
    spec: str  # Each of these two is "module:attribute", and is imported only when it is needed.
    run: str  # It takes the spec, and prints what a person should see.
    example: str


_CHANGE = "When the texts or the codes change"
PROJECT_HELP = "Work on a project without the browser: code lists, batches, versions and exports."

COMMANDS = {
    "open": Command("Start", "server.settings:OpenSpec", "server.opening:run_open", "open"),
    "project add-taxonomy": Command(
        "Start",
        "project.specs:AddTaxonomySpec",
        "project.commands:run_add_taxonomy",
        "project add-taxonomy year industry taxonomy.csv --text text --label label",
    ),
    "project add-batch": Command(
        "Start",
        "project.specs:AddBatchSpec",
        "project.commands:run_add_batch",
        "project add-batch year new.csv --name 2026-03",
    ),
    "project train": Command(
        "Start", "project.specs:TrainSpec", "project.commands:run_train", "project train year"
    ),
    "project use": Command(
        "Start", "project.specs:UseSpec", "project.commands:run_use", "project use year industry 1"
    ),
    "project change": Command(
        "Start",
        "project.specs:ChangeSpec",
        "project.commands:run_change",
        "project change year industry --precision 0.95",
    ),
    "project export": Command(
        "Start",
        "project.specs:ExportSpec",
        "project.commands:run_export",
        "project export year 2026-03 -o march.xlsx",
    ),
    "project history": Command(
        "Start", "project.specs:HistorySpec", "cli.project:history", "project history year 17"
    ),
    "project status": Command(
        "Start", "project.specs:StatusSpec", "cli.project:status", "project status year"
    ),
    "project remove": Command(
        "Start",
        "project.specs:RemoveSpec",
        "project.commands:run_remove",
        "project remove year --batch 2026-03",
    ),
    "demo": Command("Prepare", "icd_demo:DemoSpec", "icd_demo:run_demo", "demo"),
    "check": Command(
        "Prepare",
        "api.check:CheckSpec",
        "cli.check:check",
        "check train.csv --taxonomy taxonomy.csv",
    ),
    "audit": Command(
        "Prepare",
        "api.audit:AuditSpec",
        "cli.audit:audit",
        "audit train.csv --taxonomy taxonomy.csv -o audited.xlsx",
    ),
    "train": Command(
        "Train",
        "api.train:TrainSpec",
        "api.train:run_train",
        "train train.csv --taxonomy taxonomy.csv -o codes.metatd",
    ),
    "evaluate": Command(
        "Train",
        "api.evaluate:EvaluateSpec",
        "cli.evaluate:evaluate",
        "evaluate codes.metatd test.csv --precision 0.9",
    ),
    "info": Command("Train", "api.model:InfoSpec", "cli.info:info", "info codes.metatd"),
    "classify": Command(
        "Code",
        "api.classify:ClassifySpec",
        "cli.classify:classify",
        'classify codes.metatd "goat cheese making" --explain',
    ),
    "predict": Command(
        "Code",
        "api.predict:PredictSpec",
        "api.predict:run_predict",
        "predict codes.metatd new.csv --precision 0.9 -o coded.xlsx",
    ),
    "serve": Command(
        "Review and publish",
        "server.settings:ServeSpec",
        "server.launch:run_serve",
        "serve codes.metatd --review coded.xlsx --ledger year.db",
    ),
    "merge": Command(
        "Review and publish",
        "api.merge:MergeSpec",
        "api.merge:run_merge",
        "merge coded.xlsx --ledger year.db -o finished.xlsx",
    ),
    "totals": Command(
        "Review and publish",
        "api.totals:TotalsSpec",
        "api.totals:run_totals",
        "totals codes.metatd new.csv --depth 2 -o totals.xlsx",
    ),
    "calibrate": Command(
        _CHANGE,
        "api.calibrate:CalibrateSpec",
        "api.calibrate:run_calibrate",
        "calibrate codes.metatd sample.csv -o renewed.metatd",
    ),
    "migrate": Command(
        _CHANGE,
        "api.migrate:MigrateSpec",
        "cli.migrate:migrate",
        "migrate train.csv --taxonomy edition.csv --concordance table.csv -o moved.xlsx",
    ),
    "compare": Command(
        "Research",
        "api.compare:CompareSpec",
        "cli.compare:compare",
        "compare train.csv --taxonomy taxonomy.csv --methods rcut,beam",
    ),
}
