"""An encoder's network in PyTorch, and the ONNX file that is made of it."""

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.core.errors import InputError, import_extra
from metatd.core.files import replacing
from metatd.core.messages import get_logger
from metatd.encoders.files import EncoderFiles

log = get_logger(__name__)

# Tensors of this size or more are stored in 16 bits. Biases and scales are smaller, and keep 32.
_LEAST_HALVED = 4096


def torch_network(files: EncoderFiles) -> Any:
    """It never runs code that came with the files."""
    torch = import_extra("torch", "tune")
    transformers = import_extra("transformers", "tune")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        # Plain attention is no slower on a CPU, and is what the exporter can follow.
        return transformers.AutoModel.from_pretrained(
            files.folder, attn_implementation="eager", dtype=torch.float32, trust_remote_code=False
        )
    except Exception as error:  # Each format of weights has errors of its own.
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot load the encoder in {files.folder}: {reason}") from error


def as_onnx(network: Any) -> NDArray[np.uint8]:
    """From unpadded tokens to their states. Weights are stored in 16 bits, and used in 32."""
    torch = import_extra("torch", "tune")
    onnx = import_extra("onnx", "tune")

    class States(torch.nn.Module):  # type: ignore[name-defined, misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, tokens: Any) -> Any:
            return self.network(input_ids=tokens)[0]

    exported = io.BytesIO()
    axes = {0: "texts", 1: "tokens"}
    try:
        with warnings.catch_warnings(action="ignore"):  # Tracing warns of every branch it fixes.
            torch.onnx.export(
                States().eval(),
                (torch.full((2, 5), 5, device=network.device),),
                exported,
                input_names=["input_ids"],
                output_names=["states"],
                dynamic_axes={"input_ids": axes, "states": axes},
                opset_version=17,
                dynamo=False,
            )
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"This encoder cannot be converted to ONNX: {reason}") from error
    model = onnx.load_from_string(exported.getvalue())
    for weights in model.graph.initializer:
        values = onnx.numpy_helper.to_array(weights)
        name = weights.name
        if values.dtype == np.float32 and values.size >= _LEAST_HALVED:
            weights.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.16"))
            widen = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return np.frombuffer(model.SerializeToString(), np.uint8)


def converted(files: EncoderFiles, digest: str) -> NDArray[np.uint8]:
    """The ONNX file of an encoder that is published without one. Hugging Face's cache keeps it."""
    hub = import_extra("huggingface_hub", "embeddings")
    path = hub.cached_assets_path("metatd", "encoders") / f"{digest}.onnx"
    if not path.exists():
        log.info("This encoder has no ONNX file, and is converted once.")
        network = as_onnx(torch_network(files))
        with replacing(path) as file:
            file.write(network.data)
    return np.fromfile(path, np.uint8)
