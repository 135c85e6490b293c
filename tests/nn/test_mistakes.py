"""Each mistake gets a message that names the mend, and a right program sees none."""

import warnings

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, optim

F = nn.functional
pytestmark = pytest.mark.filterwarnings("error")


class Hiding(nn.Module):
    def __init__(self, container=list, head=True):
        super().__init__()
        self.layer_count = 2
        self.layers = container([nn.Linear(2, 2), nn.Tanh()])
        self.head = nn.Linear(2, 1) if head else nn.Identity()

    def forward(self, x):
        for layer in self.layers.values() if isinstance(self.layers, dict) else self.layers:
            x = layer(x)
        return self.head(x)


def train(model, parameters=None):
    optimizer = optim.SGD(parameters or model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        model(cg.ones(3, 2)).sum().backward()
        optimizer.step()


@pytest.mark.parametrize("head", [True, False])
@pytest.mark.parametrize(
    ("container", "mend"),
    [(list, "ModuleList"), (tuple, "ModuleList"), (lambda ls: dict(enumerate(ls)), "ModuleDict")],
)
def test_a_layer_trained_from_a_plain_container(container, mend, head):
    with pytest.raises(cg.GradientError, match=rf"Hiding.layers is a plain.*Linear.*nn.{mend}"):
        train(nn.Sequential(Hiding(container, head)))


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_a_recurrent_layer_trained_from_a_plain_list(kind):
    model = Hiding()
    model.layers = [kind(2, 2)]
    with pytest.raises(cg.GradientError, match=rf"plain list.*{kind.__name__}.*nn.ModuleList"):
        train(model)


class SelfStarting(nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        for parameter in self.parameters():
            nn.init.ones_(parameter)


def test_a_call_of_its_own_parameters_does_not_excuse_a_layer():
    started, counted, ran_before, thawed = (Hiding() for _ in range(4))
    started.layers = [SelfStarting()]
    assert sum(p.numel() for p in counted.layers[0].parameters()) == 6
    ran_before(cg.ones(2))
    thawed.layers[0].requires_grad_(False)
    train(thawed)
    thawed.layers[0].requires_grad_(True)
    for model in (started, counted, ran_before, thawed):
        with pytest.raises(cg.GradientError, match="plain list"):
            train(model)


def test_a_plain_list_that_the_model_lists_by_itself():
    class Listing(Hiding):
        def parameters(self):
            yield from super().parameters()
            yield from self.layers[0].parameters()

    for model in (Listing(), Listing(head=False)):
        assert sum(1 for _ in model.parameters()) in (2, 4)
        model(cg.ones(2)).sum().backward()


@pytest.mark.parametrize("clears_first", [False, True])
def test_a_plain_list_that_is_updated_by_hand(clears_first):
    model = Hiding()
    for _ in range(2):
        if clears_first:
            model.zero_grad(), model.layers[0].zero_grad()
        model(cg.ones(2)).backward()
        for module in (model, model.layers[0]):
            for parameter in module.parameters():
                parameter.data -= parameter.grad


def test_the_guard_searches_only_at_a_layer_s_first_call(monkeypatch):
    model = nn.Sequential(Hiding(nn.ModuleList), nn.Tanh())
    model(cg.ones(2))
    monkeypatch.setattr(nn.unlisted, "check_call", lambda *_: pytest.fail("searched again"))
    model(cg.ones(2))


def test_plain_lists_that_are_no_mistake():
    frozen, also_registered, own_optimizer, by_name = (Hiding() for _ in range(4))
    frozen.layers[0].requires_grad_(False)
    train(frozen)
    also_registered.first = also_registered.layers[0]
    train(also_registered)
    train(own_optimizer, [*own_optimizer.parameters(), *own_optimizer.layers[0].parameters()])
    train(by_name, [*by_name.parameters(), by_name.layers[0].weight, by_name.layers[0].bias])
    Hiding()(cg.ones(2)).backward()  # updated by hand, without parameters()
    train(Hiding(nn.ModuleList))


@pytest.mark.parametrize(
    "loss",
    [
        nn.MSELoss(),
        nn.L1Loss(),
        nn.SmoothL1Loss(),
        nn.HuberLoss(),
        nn.BCELoss(),
        nn.BCEWithLogitsLoss(),
        nn.KLDivLoss(),
    ],
)
def test_a_column_against_a_vector(loss):
    column, vector = cg.rand(4, 1), cg.rand(4)
    with pytest.raises(cg.ShapeError, match=r"(?s)column \(4, 1\) and vector \(4,\).*squeeze"):
        loss(column, vector)
    with pytest.raises(cg.ShapeError, match=r"column.view_as\(vector\)"):
        loss(vector, column)


def test_broadcasts_that_pair_nothing_wrongly():
    assert F.mse_loss(cg.ones(1, 1), cg.zeros(1)) == F.mse_loss(cg.ones(3), cg.tensor(0.0)) == 1
    with pytest.warns(UserWarning, match="expand"):
        assert F.l1_loss(cg.ones(4, 3), cg.zeros(3)) == 1


@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss, F.multi_margin_loss])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 3], "label 3 is out of range.*0 to 2.*4 outputs"),
        ([-1, 1], "label -1 is out of range"),
        ([0.0, 1.0], r"\.long\(\)"),
        ([[0], [1]], "squeeze"),
        ([[0, 1, 0], [1, 0, 0]], r"argmax\(1\)"),
        ([0, 1, 2], "same batch"),
    ],
)
def test_unfit_labels(loss, labels, message):
    with pytest.raises(cg.ChalkgradError, match=f"(?s){message}"):
        loss(cg.zeros(2, 3), cg.tensor(labels))


def zeros(*shape):
    return cg.zeros(shape)


def assign_weight():
    nn.Linear(1, 1).weight = zeros(1, 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Linear(784, 9)(zeros(8, 1, 28, 28)), r"flatten\(1\), or nn.Flatten"),
        (lambda: nn.Linear(100, 9)(zeros(8, 2, 5, 5)), "flatten.*in_features=50"),
        (lambda: nn.Linear(100, 9)(zeros(8, 50)), "in_features=50"),
        (lambda: nn.Linear(1, 9)(zeros(8)), r"unsqueeze\(-1\)"),
        (lambda: nn.Linear(2, 9)(np.ones(2)), r"tensor\(\.\.\.\)"),
        (lambda: nn.Linear(2, 9)(nn.GRU(2, 2)(zeros(3, 2))), "Unpack"),
        (lambda: nn.Embedding(4, 2)(cg.tensor([4])), "token 4 is out of range.*num_embeddings"),
        (lambda: nn.Embedding(4, 2)(cg.tensor([-1])), "token -1 is out of range"),
        (lambda: nn.Embedding(4, 2)(zeros(1)), r"\.long\(\)"),
        (lambda: F.one_hot(cg.tensor([3]), 3), "label 3 is out of range"),
        (lambda: F.cross_entropy(zeros(2, 5, 3), zeros(2, 5).long()), r"flatten\(0, -2\)"),
        (lambda: F.cross_entropy(zeros(4), zeros(4).long()), "binary_cross_entropy_with_logits"),
        (lambda: F.binary_cross_entropy(zeros(2) - 1, zeros(2)), "BCEWithLogitsLoss"),
        (lambda: F.binary_cross_entropy(zeros(2), zeros(2) - 1), "labels 0 and 1"),
        (lambda: F.mse_loss(zeros(2), zeros(2), reduction="avg"), "'mean', 'sum' or 'none'"),
        (lambda: F.mse_loss(zeros(2), [0, 0]), "two tensors"),
        (lambda: nn.CrossEntropyLoss([1, 2]), r"tensor\(\.\.\.\)"),
        (lambda: F.softmax(zeros(2, 3, 4)), "dim=-1"),
        (lambda: nn.Dropout(50), "between 0 and 1"),
        (lambda: nn.Sequential(nn.ReLU), "parentheses"),
        (lambda: nn.Sequential([nn.ReLU()]), r"\*layers"),
        (lambda: nn.MLP(2, [4, 1]), "one list of sizes"),
        (lambda: nn.MLP([2, 1], "relo"), "Choose from.*relu"),
        (lambda: nn.Parameter([1.0]), r"tensor\(\.\.\.\)"),
        (assign_weight, r"nn.Parameter\(\.\.\.\)"),
        (lambda: nn.Linear(1, 1).load_state_dict("model.pt"), r"load\(path\)"),
        (lambda: nn.MultiheadAttention(4, 3), "must divide"),
        (lambda: nn.MultiheadAttention(2, 1)(*[zeros(3, 4, 2)] * 3, zeros(3, 4)), "batch_first"),
        (lambda: nn.utils.clip_grad_norm_(nn.Linear(1, 1), 1), r"parameters\(\)"),
        (lambda: nn.init.xavier_normal_(zeros(3)), "For a bias"),
    ],
)
def test_messages(mistake, message):
    with pytest.raises(cg.ChalkgradError, match=f"(?s){message}"):
        mistake()


def test_only_a_loss_that_has_ignore_index_suggests_it():
    scores, signs = cg.zeros(2, 2), cg.tensor([1, -1])
    with pytest.raises(cg.InputError, match="ignore_index=-1"):
        nn.CrossEntropyLoss()(scores, signs)
    with pytest.raises(cg.InputError, match=r"Number the classes from 0\.$"):
        nn.MultiMarginLoss()(scores, signs)


def test_a_forgotten_super_init():
    class Hasty(nn.Module):
        def __init__(self):
            self.size = 1
            self.layer = nn.Linear(1, 1)

    with pytest.raises(AttributeError, match=r"super\(\).__init__\(\)"):
        Hasty()


def test_a_checkpoint_of_another_model_changes_nothing():
    model = nn.MLP([2, 3, 1])
    before = nn.utils.parameters_to_vector(model.parameters())
    for state, message in [
        (nn.MLP([2, 3, 2]).state_dict(), r"2.weight is \(2, 3\) in the checkpoint and \(1, 3\)"),
        (nn.MLP([2, 3]).state_dict(), r"Missing key\(s\): 2.weight, 2.bias"),
        ({"model": model.state_dict(), "epoch": 3}, r"checkpoint\['model'\]"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            model.load_state_dict(state)
    assert cg.equal(before, nn.utils.parameters_to_vector(model.parameters()))


@pytest.mark.parametrize(
    ("last", "loss", "target", "mend"),
    [
        (nn.Softmax(1), nn.CrossEntropyLoss(), cg.tensor([0, 1]), "Remove your softmax"),
        (lambda z: z.softmax(1).view(-1, 2), F.cross_entropy, cg.eye(2), "Remove your softmax"),
        (nn.Softmax(1), nn.NLLLoss(), cg.tensor([0, 1]), "log_softmax"),
        (cg.sigmoid, nn.BCEWithLogitsLoss(), cg.eye(2), "Remove your sigmoid"),
    ],
)
def test_squashing_twice_warns_once_at_the_users_line(last, loss, target, mend):
    model = nn.Linear(2, 2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            loss(last(model(cg.ones(2, 2))), target)
    (warning,) = caught
    assert mend in str(warning.message) and warning.filename == __file__


def test_a_softmax_that_is_no_mistake():
    scores, labels = nn.Linear(2, 2)(cg.ones(2, 2)), cg.tensor([0, 1])
    for right in (scores.log_softmax(1), scores.softmax(1).log(), scores.softmax(1) @ scores):
        F.cross_entropy(right, labels)
    F.cross_entropy(scores, scores.softmax(1))
