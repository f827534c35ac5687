"""Printing a project's status, and a record's history."""

from metatd.core.messages import plural
from metatd.io.terminal import printable
from metatd.project.commands import run_history, run_status
from metatd.project.specs import HistorySpec, StatusSpec
from metatd.project.standing import counts_in_words


def status(spec: StatusSpec) -> None:
    found = run_status(spec)
    if spec.json:
        return
    lines = []
    for taxonomy in found["taxonomies"]:
        lines.append(
            f"Code {taxonomy['name']}: {plural(taxonomy['classes'], 'class', 'classes')}, at a "
            f"precision of {taxonomy['precision']:g}. {taxonomy['outlook']}"
        )
        for version in taxonomy["versions"]:
            mark = ", in use" if version["in_use"] else ""
            rows = plural(version["rows"], "row")
            lines.append(f"  Version {version['version']}{mark}: {rows}. {version['text']}")
    for batch in found["batches"]:
        mark = ", finished" if batch["finished"] else ""
        lines.append(f"Batch {batch['name']}: {plural(batch['rows'], 'row')}{mark}.")
        for name, queue in batch["taxonomies"].items():
            counts = "not coded yet" if queue["waiting"] else counts_in_words(queue["counts"])
            checks = " Spot checks are wanted." if queue["checks"] else ""
            lines.append(f"  {name}: {counts}.{checks}")
    for job in found["jobs"]:
        if job["state"] in ("waiting", "running"):
            lines.append(f"Job {job['id']}, {job['state']}: {job['title']}.")
    print("\n".join(map(printable, lines)) or "The project is empty.")


def history(spec: HistorySpec) -> None:
    found = run_history(spec)
    if spec.json:
        return
    for record in found["records"]:
        print(printable(f"{record['id']}, row {record['row']} of the batch {record['batch']}"))
        for event in record["events"]:
            code = f"{event['taxonomy']}: " if event["taxonomy"] else ""
            comment = f' "{event["comment"]}"' if event["comment"] else ""
            print(printable(f"  {event['at']}  {code}{event['text']}{comment}"))
