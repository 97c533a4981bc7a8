"""Test, then train, with rolling scores: a window shows a drop that the lifetime score hides.

The data is river's Phishing set. Part-way through, the model's best features go missing.
"""

from river import datasets, linear_model, preprocessing

from streamprf import BinaryCounter, CountWindow

OUTAGE_AT = 875
LOST = ("empty_server_form_handler", "popup_window", "https", "request_from_other_domain")


def main() -> None:
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    lifetime, recent = BinaryCounter(), CountWindow(BinaryCounter(), 125)

    print("events  lifetime F1  last 125: F1 (95% interval)")
    for seen, (x, y) in enumerate(datasets.Phishing(), start=1):
        if seen > OUTAGE_AT:
            x = {name: value for name, value in x.items() if name not in LOST}
        guess = model.predict_one(x)
        lifetime.update(y, guess)
        recent.update(y, guess)
        model.learn_one(x, y)

        if seen % 125 == 0:
            low, high = recent.interval("f1")
            note = "  below the lifetime score" if high < lifetime.f1() else ""
            print(f"{seen:6}  {lifetime.f1():11.3f}  {recent.f1():.3f} ({low:.3f} to {high:.3f}){note}")
        if seen == OUTAGE_AT:
            print(f"-- {len(LOST)} features go missing --")

    print(f"\n{lifetime}")


if __name__ == "__main__":
    main()
