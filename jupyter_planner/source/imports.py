"""The conventional imports, such as `import pandas as pd`, by the name that they bind."""

from __future__ import annotations

import importlib.util
import sys

from .syntax import words

_ALIASES = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "mpl": "import matplotlib as mpl",
    "sns": "import seaborn as sns",
    "pl": "import polars as pl",
    "pa": "import pyarrow as pa",
    "pq": "import pyarrow.parquet as pq",
    "px": "import plotly.express as px",
    "go": "import plotly.graph_objects as go",
    "sm": "import statsmodels.api as sm",
    "smf": "import statsmodels.formula.api as smf",
    "dd": "import dask.dataframe as dd",
    "xr": "import xarray as xr",
    "nx": "import networkx as nx",
    "stats": "from scipy import stats",
}
_MODULES = words(
    "math statistics re json os sys random itertools functools collections datetime time pathlib "
    "io csv textwrap warnings sqlite3 string operator decimal calendar glob "
    "numpy pandas polars scipy sklearn matplotlib seaborn duckdb"
)
_NAMES = {
    "pathlib": "Path",
    "collections": "Counter defaultdict OrderedDict namedtuple deque",
    "datetime": "date timedelta timezone",
    "io": "StringIO BytesIO",
    "itertools": "combinations permutations",
    "math": "sqrt",
    "scipy.stats": "ttest_ind ttest_rel ttest_1samp f_oneway chi2_contingency chisquare pearsonr "
    "spearmanr kendalltau mannwhitneyu wilcoxon kruskal shapiro levene zscore linregress "
    "fisher_exact tukey_hsd ks_2samp normaltest skew kurtosis",
    "scipy.optimize": "curve_fit minimize",
    "sklearn.model_selection": "train_test_split cross_val_score cross_validate cross_val_predict "
    "KFold StratifiedKFold GroupKFold TimeSeriesSplit GridSearchCV RandomizedSearchCV",
    "sklearn.linear_model": "LinearRegression LogisticRegression Ridge Lasso ElasticNet",
    "sklearn.ensemble": "RandomForestClassifier RandomForestRegressor GradientBoostingClassifier "
    "GradientBoostingRegressor HistGradientBoostingClassifier HistGradientBoostingRegressor "
    "IsolationForest",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "sklearn.neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "sklearn.svm": "SVC SVR",
    "sklearn.dummy": "DummyClassifier DummyRegressor",
    "sklearn.cluster": "KMeans DBSCAN",
    "sklearn.decomposition": "PCA",
    "sklearn.preprocessing": "StandardScaler MinMaxScaler OneHotEncoder OrdinalEncoder "
    "LabelEncoder PolynomialFeatures",
    "sklearn.impute": "SimpleImputer",
    "sklearn.pipeline": "Pipeline make_pipeline",
    "sklearn.compose": "ColumnTransformer make_column_transformer",
    "sklearn.inspection": "permutation_importance",
    "sklearn.metrics": "accuracy_score precision_score recall_score f1_score roc_auc_score "
    "confusion_matrix classification_report r2_score mean_squared_error mean_absolute_error "
    "root_mean_squared_error silhouette_score log_loss roc_curve",
}
HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}


def usual_import(name: str) -> str:
    """The line that usually binds a name, if its package is installed."""
    if name in HOMES:
        line = f"from {HOMES[name]} import {name}"
    else:
        line = _ALIASES.get(name, f"import {name}" if name in _MODULES else "")
    return line if line and is_available(line.split()[1].partition(".")[0]) else ""


def is_available(package: str) -> bool:
    try:
        return sys.modules.get(package) is not None or importlib.util.find_spec(package) is not None
    except (ImportError, ValueError):
        return False
