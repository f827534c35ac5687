"""The sentence encoders of a training run: the user's, or those that `--effort best` chooses."""

from collections.abc import Iterable, Iterator

from metatd.core.errors import InputError, import_extra
from metatd.core.jobs.executor import Executor
from metatd.data.documents import Content, texts_of
from metatd.encoders.choice import choose_encoders
from metatd.encoders.encoder import MOST_CHARACTERS, MOST_PIECES, Encoded, Encoder
from metatd.encoders.tuning import Tuner
from metatd.training.options import Options


class RowEncoding:
    """It finds the user's encoders at once, so that a wrong name stops the run before it reads."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.texts: list[str] = []  # By row.
        self._titles: list[str] = []
        self.encoder: Encoder | None = None
        self.tuner: Tuner | None = None
        prefix = options.embeddings_prefix
        if options.embeddings:
            self.encoder = Encoder.find(options.embeddings, prefix, options.embeddings_pooling)
            if options.effort == "best":
                self.encoder = self.encoder.replace(pieces=MOST_PIECES)
        if options.fine_tune:
            self.tuner = Tuner(options.fine_tune, prefix, options.fine_tune_epochs, options.seed)
        if options.chooses_encoders:
            import_extra("onnxruntime", "embeddings")

    def keeping_texts(self, contents: Iterable[Content]) -> Iterator[Content]:
        """The same stream."""
        is_best = self._options.effort == "best"
        length = MOST_CHARACTERS * (MOST_PIECES if is_best else 1)
        for content in contents:
            texts = texts_of(content)
            if texts is None and (self.encoder or self.tuner):
                raise InputError("Embeddings need text, and these documents are numbered features.")
            if texts is not None and (self.encoder or self.tuner or self._options.chooses_encoders):
                self.texts += (text[:length] for text in texts.joined())
                self._titles += texts.titles()
            yield content

    def encode(self, documents: int, classes: int, executor: Executor) -> Encoded | None:
        """Once the stream has ended. `classes` counts those that have documents."""
        options = self._options
        if options.chooses_encoders and self.texts:
            minutes = options.time_limit
            if chosen := choose_encoders(self.texts, documents, classes, minutes, executor.threads):
                self.encoder, plan = chosen
                if plan.tuned:
                    self.tuner = Tuner(plan.tuned, None, plan.epochs, options.seed)
        if self.encoder is None:
            return None
        return Encoded(self.encoder, self.encoder.encode_on(executor, self.texts, self._titles))
