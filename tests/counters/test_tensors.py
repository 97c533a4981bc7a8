"""PyTorch's tensors count as the arrays with their values do."""

import pytest

import streamprf as sp

torch = pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_tensors_with_gradients(dtype):
    logits = torch.tensor([[[0.0, 2], [3, 1], [0, 1]]], requires_grad=True).to(dtype)
    truth, w = torch.tensor([[1, 1, -100]]), torch.tensor([0.5], requires_grad=True).to(dtype)
    window, monitor = sp.TimeWindow(sp.MulticlassCounter(), "1m"), sp.Monitor(task="multiclass")
    for target in window, monitor:
        target.update_many(truth, logits, w, t=torch.tensor(1_700_000_000), ignore=-100)
    assert window.confusion_matrix() == {(1, 0): 0.5, (1, 1): 0.5}
    assert monitor.counter_of().confusion_matrix() == {("1", "0"): 0.5, ("1", "1"): 0.5}


@pytest.mark.parametrize("dtype", [torch.bool, torch.int64, torch.bfloat16])
def test_a_matrix_counts_and_its_rows_never_pass_for_labels(dtype):
    truth = torch.tensor([[1, 0, 1], [0, 1, 0]])
    truth, guess = truth.to(dtype), (1 - truth).to(dtype)
    counter, monitor = sp.MultilabelCounter(), sp.Monitor(task="multilabel")
    for target in counter, monitor:
        target.update_many(truth, guess)
        with pytest.raises(ValueError, match=r"indicator matrix|vector of 0 and 1"):
            target.update(truth[0], guess[0])
        with pytest.raises(ValueError, match=r"indicator matrix|vector of 0 and 1"):
            target.update_many(list(truth), list(guess))
    assert [(each.tp, each.fp) for each in (counter, monitor.counter_of())] == [(0, 3)] * 2
