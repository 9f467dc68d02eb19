"""XGBoost without its scikit-learn wrappers, which nothing here uses and which take seconds to import."""

import sys

__all__ = ["xgboost"]

if _is_hidden := "sklearn" not in sys.modules:
    sys.modules["sklearn"] = None  # type: ignore[assignment]
try:
    import xgboost
finally:
    if _is_hidden:
        del sys.modules["sklearn"]
