"""Two river models learn from one stream, until one of them is surely better.

The interval holds however often we look, so we look after every event and stop at the first verdict.
The data is river's Bananas set, whose classes no straight line can part.
"""

from river import datasets, linear_model, tree

from streamprf import PairedCounter


def main() -> None:
    champion, challenger = linear_model.LogisticRegression(), tree.HoeffdingTreeClassifier()
    race = PairedCounter()
    verdict = "the stream ended before either was surely better"
    print("events  F1 gain  95% interval")
    for x, y in datasets.Bananas():
        pair = champion.predict_one(x), challenger.predict_one(x)
        champion.learn_one(x, y)
        challenger.learn_one(x, y)
        if None in pair:  # a tree that has seen nothing predicts nothing
            continue
        race.update(y, pair)
        gain, low, high = race.gain("f1")
        if race.n % 100 == 0:
            print(f"{race.n:6}  {gain:+7.3f}  {low:+.3f} to {high:+.3f}")
        if low > 0 or high < 0:
            verdict = f"the {'challenger' if low > 0 else 'champion'} is surely better"
            break

    print(f"\nAfter {race.n} events, {verdict}.\n\n{race}")


if __name__ == "__main__":
    main()
