"""Write the quickstart's log: a river model's predictions, each made before it learns the answer.

    python examples/make_phishing_log.py > examples/phishing.csv

The truth is the Website Phishing data set that river bundles, collected and labelled by Neda Abdelhamid,
Aladdin Ayesh and Fadi Thabtah, from the UCI Machine Learning Repository.
"""

from river import datasets, linear_model, preprocessing

model = preprocessing.StandardScaler() | linear_model.LogisticRegression()

print("is_phishing,flagged,probability")
for features, is_phishing in datasets.Phishing():
    print(f"{is_phishing:d},{model.predict_one(features):d},{model.predict_proba_one(features)[True]:.3f}")
    model.learn_one(features, is_phishing)
