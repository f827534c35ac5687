from . import spark as spark
from .api.audit import audit as audit
from .api.calibrate import calibrate as calibrate
from .api.check import check as check
from .api.compare import compare as compare
from .api.evaluate import evaluate as evaluate
from .api.merge import merge as merge
from .api.migrate import migrate as migrate
from .api.model import Model as Model
from .api.model import load as load
from .api.read_taxonomy import read_taxonomy as read_taxonomy
from .api.totals import totals as totals
from .api.train import train as train
from .core.errors import InputError as InputError
from .core.errors import MetatdError as MetatdError
from .core.errors import MissingExtraError as MissingExtraError
from .core.errors import ModelFileError as ModelFileError
from .data.taxonomy import Taxonomy as Taxonomy
from .icd_demo import demo as demo
from .io.taxonomies.choices import UnclearTaxonomyError as UnclearTaxonomyError
from .model.predictions import Prediction as Prediction
from .model.predictions import Suggestion as Suggestion
from .project.interface import Project as Project
from .server.launch import serve as serve
from .server.opening import open as open

__version__: str
