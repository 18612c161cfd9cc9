"""Predictors of quality measures. Only training needs scikit-learn and shap; a stored predictor needs numpy alone."""
