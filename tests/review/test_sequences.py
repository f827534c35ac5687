"""Any sequence of an office's actions, beside a plain model of what the finished files hold."""

import random
import shutil
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support.reviewing import save_model, team
from support.shop import read_csv, write_csv

import metatd

# By model: each class's name. The second list uses some of the first one's codes.
CLASSES = {
    "industries": {"01": "bakery", "02": "dairy", "03": "bank", "04": "hospital", "05": "school"},
    "products": {"01": "bread", "02": "cheese", "07": "loan"},
    # 02 is gone, 03 means something else, and 06 is new.
    "new-industries": {"01": "bakery", "03": "insurer", "04": "hospital", "05": "school"}
    | {"06": "cobbler"},
}
# The ids start again each month, and the commonest texts come back.
BATCHES = {
    "january": {"001": "manager", "002": "manager", "003": "a bakery", "004": "bread bank"},
    "february": {"001": "manager", "002": "dairy cheese", "003": "manager", "004": "cobbler"},
    "march": {"001": "nurse", "002": "manager", "003": "school", "004": "nurse"},
}
SCHEMES = ("industries", "products")
schemes, batches = st.sampled_from(SCHEMES), st.sampled_from(list(BATCHES))


class Office(RuleBasedStateMachine):
    prepared: Path  # A folder with the models, and each one's predictions for each batch.

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.cleanup.enter_context(chdir(self.cleanup.enter_context(tempfile.TemporaryDirectory())))
        self.servers = self.cleanup.enter_context(ExitStack())
        self.reviewers = {}
        self.ledger = "0.db"
        self.models = {scheme: scheme for scheme in SCHEMES}
        # The plain model: each decision that has not been undone, in order.
        self.decisions = []
        self.served = set()
        for scheme in SCHEMES:
            self.predict(scheme)

    def teardown(self):
        self.cleanup.close()

    def predict(self, scheme):
        for batch in BATCHES:
            source = self.prepared / f"{self.models[scheme]}-{batch}.csv"
            shutil.copy(source, f"{scheme}-{batch}.csv")

    def reviewer(self, scheme, batch):
        if (scheme, batch) not in self.reviewers:
            model = self.prepared / self.models[scheme]
            review = team(model, f"{scheme}-{batch}.csv", self.ledger)
            self.reviewers[scheme, batch], _ = self.servers.enter_context(review)
            self.served.add((scheme, batch))
        return self.reviewers[scheme, batch]

    def expected(self, scheme, batch, id):
        """The row's last decision, if its code still has the name that it had."""
        for decision in reversed(self.decisions):
            if decision["row"] == (scheme, batch, id):
                name_now = CLASSES[self.models[scheme]].get(decision["label"])
                return decision["label"] if name_now == decision["name"] else ""
        return ""

    @rule(scheme=schemes, batch=batches, id=st.sampled_from(["001", "002", "003"]), data=st.data())
    def decide(self, scheme, batch, id, data):
        names = CLASSES[self.models[scheme]]
        label = data.draw(st.sampled_from(list(names)))
        ann = self.reviewer(scheme, batch)
        [row] = [row for row in ann.rows() if row["id"].zfill(3) == id]
        step = ann.decide([row], label).json()["batch"]
        assert (step is None) == (self.expected(scheme, batch, id) == label)
        if step is not None:
            row = scheme, batch, id
            self.decisions.append({"row": row, "label": label, "name": names[label], "step": step})

    @precondition(lambda self: self.decisions)
    @rule(data=st.data())
    def undo(self, data):
        decision = self.decisions.pop(data.draw(st.integers(0, len(self.decisions) - 1)))
        scheme, batch, _ = decision["row"]
        assert self.reviewer(scheme, batch).post("undo", batch=decision["step"]).is_success

    def stop_servers(self):
        self.servers.close()
        self.reviewers.clear()

    @precondition(lambda self: self.decisions and self.models["industries"] == "industries")
    @rule()
    def adopt_the_new_edition(self):
        self.stop_servers()
        self.models["industries"] = "new-industries"
        self.predict("industries")
        self.served = {pair for pair in self.served if pair[0] != "industries"}

    @precondition(lambda self: self.served)
    @rule()
    def go_on_with_a_copy_of_the_ledger(self):
        self.ledger = shutil.copy(self.ledger, f"copy-of-{self.ledger}")
        self.stop_servers()

    @rule(scheme=schemes, batch=batches, seed=st.integers(0, 5), separator=st.sampled_from(",;"))
    def save_a_queue_in_a_spreadsheet(self, scheme, batch, seed, separator):
        """It is sorted, and loses the zeros of its ids and codes."""
        self.stop_servers()
        rows = read_csv(self.prepared / f"{self.models[scheme]}-{batch}.csv")
        random.Random(seed).shuffle(rows)
        cells = [[str(int(x)) if x.isdigit() else x for x in row.values()] for row in rows]
        write_csv(f"{scheme}-{batch}.csv", [list(rows[0]), *cells], delimiter=separator)

    @invariant()
    def the_finished_files_hold_the_decisions(self):
        with_decisions = {decision["row"][:2] for decision in self.decisions}
        for scheme, batch in sorted(self.served | with_decisions):
            # The ledger knows the list of a file once that file has been served.
            model = None if (scheme, batch) in self.served else self.prepared / self.models[scheme]
            merged = metatd.merge(f"{scheme}-{batch}.csv", self.ledger, model=model).fill_null("")
            found = {id.zfill(3): label for id, label in merged["id", "final_label"].rows()}
            assert found == {id: self.expected(scheme, batch, id) for id in BATCHES[batch]}


@pytest.mark.slow
def test_any_sequence_of_work_gives_the_finished_files_that_it_should(cli, tmp_path):
    for model, names in CLASSES.items():
        save_model(model, names)
        for batch, texts in BATCHES.items():
            write_csv("new.csv", [("id", "text"), *texts.items()])
            cli("predict", model, "new.csv", "-o", f"{model}-{batch}.csv")
    Office.prepared = tmp_path
    # Shrinking a failure would take minutes, and 20 steps are few enough to read.
    quick = settings(max_examples=12, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(Office, settings=quick)
