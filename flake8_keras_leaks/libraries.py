"""What is assumed of code outside the project, other than Keras and the callback frameworks."""

import re
import sys

# These neither keep a model that they are shown nor clear the session.
_THIRD_PARTY = """absl celery click comet_ml cv2 django fastapi flask flwr gradio gym gymnasium h5py
hyperopt imblearn joblib keras keras_core librosa lightgbm lime loguru matplotlib mlflow neptune
numpy onnx optuna pandas PIL plotly psutil pytest requests rest_framework rich scipy seaborn shap
skimage sklearn skopt streamlit tensorboard tensorflow tensorflowjs tf2onnx tf_keras torch tqdm
wandb xgboost yaml"""
WELL_KNOWN = sys.stdlib_module_names | set(_THIRD_PARTY.split())
SOUNDS_LIKE_RELEASE = re.compile(
    r"(clear|reset|free|release|clean|flush).*(session|keras|tf|tensorflow|mem|graph|gpu|backend)"
    r"|clean_?up|tear_?down",
    re.IGNORECASE,
)
ARRAY_LOADERS = frozenset({"load", "loadtxt", "genfromtxt", "fromfile", "memmap"})
