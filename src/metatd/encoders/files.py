"""Finding a sentence encoder's files, and reading its settings. Only this may use the network."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError, import_extra
from metatd.core.messages import get_logger, quote

log = get_logger(__name__)

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_ONNX = [*_NETWORKS, *(f"{network}?data*" for network in _NETWORKS)]
# As transformers saves a network, in order of preference. A large one comes in shards.
_TORCH = (["model*.safetensors", "model.safetensors.index.json"], ["pytorch_model*.bin*"])
_POOLING = "1_Pooling/config.json"
_SETTINGS = (
    _POOLING,
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
# Older pooling files have a switch for each mode. Several modes are joined in this order.
_SWITCHES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
# Common originals, so that a folder with a conversion of one needs no network.
_POOLS_BY_MEAN = re.compile(r"sentence-transformers/(all|paraphrase)-")
# These count positions from after their padding token's id.
_SHIFTED_POSITIONS = ("roberta", "xlm-roberta", "camembert", "mpnet")


def _digest(paths: Iterable[Path]) -> str:
    digests = hashlib.sha256()
    for path in filter(Path.exists, paths):
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return digests.hexdigest()


@dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    network: Path | None  # The ONNX file. None if PyTorch's weights are used instead.
    revision: str = ""  # The commit, for one from the hub.

    @property
    def tokenizer(self) -> Path:
        return self.folder / "tokenizer.json"

    def digest(self) -> str:
        network = [self.network] if self.network else _torch_weights(self.folder)
        return _digest([*network, self.tokenizer, self.folder / _POOLING])

    def weights_beside(self) -> list[Path]:
        """The files beside a large network that hold its weights."""
        network = self.network
        return sorted(network.parent.glob(f"{network.name}?data*")) if network else []

    def weights_digest(self) -> str:
        return _digest(self.weights_beside())

    def settings(self, name: str) -> Any:
        path = self.folder / name
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise InputError(f"{path} is not JSON: {error}.") from error

    def pooling(self) -> tuple[str, ...]:
        """Empty if its files do not say."""
        config = self.settings(_POOLING)
        modes = config.get("pooling_mode") or [
            mode for switch, mode in _SWITCHES.items() if config.get(f"pooling_mode_{switch}")
        ]
        return (modes,) if isinstance(modes, str) else tuple(modes)

    def pooling_in_format_1(self) -> tuple[str, ...]:
        return ("cls",) if self.settings(_POOLING).get("pooling_mode_cls_token") else ("mean",)

    def pools_prefix(self) -> bool:
        return bool(self.settings(_POOLING).get("include_prompt", True))

    def prefix(self, source: str) -> str:
        """What the encoder expects before a text that is compared with others of its kind."""
        config = self.settings("config_sentence_transformers.json")
        prompts = config.get("prompts") or {}
        if default := prompts.get(config.get("default_prompt_name")):
            return str(default)
        # E5 is trained with a prefix on every text, and its files do not say so.
        names = f"{Path(source).name} {self.settings('config.json').get('_name_or_path', '')}"
        is_e5 = re.search(r"(?i)(?<![a-z0-9])e5(?![a-z0-9])", names) and "instruct" not in names
        return str(prompts.get("query") or "query: ") if is_e5 else ""

    def first_position(self) -> int:
        config = self.settings("config.json")
        shifted = config.get("model_type") in _SHIFTED_POSITIONS
        return int(config.get("pad_token_id", 1)) + 1 if shifted else 0

    def further_layers(self) -> list[str]:
        kinds = (module["type"].rpartition(".")[2] for module in self.settings("modules.json"))
        return [kind for kind in kinds if kind not in ("Transformer", "Pooling", "Normalize")]


def _torch_weights(folder: Path) -> list[Path]:
    for patterns in _TORCH:
        if paths := sorted(path for pattern in patterns for path in folder.glob(pattern)):
            return paths
    return []


def _files_in(folder: Path, revision: str, for_tuning: bool) -> EncoderFiles | None:
    if not (folder / "tokenizer.json").is_file():
        return None
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if networks and not for_tuning:
        return EncoderFiles(folder, networks[0], revision)
    return EncoderFiles(folder, None, revision) if _torch_weights(folder) else None


@contextmanager
def _hub(source: str) -> Iterator[Any]:
    hub = import_extra("huggingface_hub", "embeddings")
    # The caller's program may have loaded the client before we could set its variable.
    constants: Any = import_extra("huggingface_hub.constants", "embeddings")
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield hub
    except Exception as error:  # The hub's client raises errors of several unrelated families.
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"The encoder {quote(source)} is no folder, and cannot be fetched: {reason}"
        ) from error


def tokenizer_file(source: str) -> Path:
    """Of an encoder on the hub, without its weights."""
    with _hub(source) as hub:
        return Path(hub.hf_hub_download(source, "tokenizer.json"))


def _from_hub(source: str, revision: str, refresh: bool, for_tuning: bool) -> EncoderFiles | None:
    with _hub(source) as hub:
        cached = hub.try_to_load_from_cache(source, "tokenizer.json", revision=revision or None)
        if isinstance(cached, str) and not refresh:
            folder = Path(cached).parent
            files = _files_in(folder, folder.name, for_tuning)
            if files and files.network:
                return files
        formats = _TORCH if for_tuning else (_ONNX, *_TORCH)
        for patterns in formats:
            wanted = [*patterns, "tokenizer.json", *_SETTINGS]
            # When offline, this gives what is cached.
            folder = Path(
                hub.snapshot_download(source, revision=revision or None, allow_patterns=wanted)
            )
            if files := _files_in(folder, folder.name, for_tuning):
                return files
    return None


def locate(
    source: str, revision: str = "", refresh: bool = False, for_tuning: bool = False
) -> EncoderFiles:
    """In a folder, or else in Hugging Face's cache, or else on its hub.

    `refresh` asks the hub first, since another program may have cached only some of the files.
    """
    if Path(source).is_dir():
        files = _files_in(Path(source), "", for_tuning)
    else:
        files = _from_hub(source, revision, refresh, for_tuning)
    if not files:
        needs = (
            "a model.safetensors to be tuned; an ONNX file will not do"
            if for_tuning
            else "an onnx/model.onnx or a model.safetensors"
        )
        raise InputError(f"The encoder {quote(source)} needs a tokenizer.json and {needs}.")
    return files


def published_pooling(source: str, files: EncoderFiles) -> tuple[str, ...]:
    """For an encoder with no pooling file. A conversion often names its original."""
    original = str(files.settings("config.json").get("_name_or_path", ""))
    if _POOLS_BY_MEAN.match(original):
        return ("mean",)
    if files.revision and re.fullmatch(r"\w[\w.-]*/[\w.-]+", original):
        with suppress(InputError), _hub(original) as hub:
            path = Path(hub.hf_hub_download(original, _POOLING))
            if modes := EncoderFiles(path.parent.parent, None).pooling():
                log.info(f"The encoder pools as its original, {quote(original)}, does.")
                return modes
    raise InputError(
        f"The encoder {quote(source)} has no {_POOLING}, so it does not say how its tokens make "
        "one vector. Look that up on its page, and give it with --embeddings-pooling: mean, or cls "
        "for the first token."
    )


def split_revision(source: str) -> tuple[str, str]:
    """A folder's whole path, or a name on the hub and what follows its `@`."""
    if Path(source).is_dir():
        return str(Path(source).resolve()), ""
    name, _, revision = source.partition("@")
    return name, revision
