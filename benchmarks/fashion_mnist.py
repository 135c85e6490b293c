"""Train a small convolutional network on Fashion-MNIST, and score it on the test set.

    python benchmarks/fashion_mnist.py [FOLDER]

FOLDER holds the four IDX files, as /usr/share/datasets/fashion-mnist does once Debian's package
dataset-fashion-mnist is installed. Without it, they are downloaded.
"""

import argparse
import time

import chalkgrad as cg
from chalkgrad import datasets, nn, optim
from chalkgrad.utils.data import DataLoader, TensorDataset

EPOCHS = 3


def network():
    """Two rounds of convolution and pooling, then an MLP."""
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )


@cg.no_grad()
def accuracy(model, images, labels):
    """The share of the images that the model labels rightly."""
    model.eval()
    guesses = cg.cat([model(batch).argmax(1) for batch in images.split(250)])
    return (guesses == labels).float().mean().item()


def main(folder):
    """Train, and look at the test set only once that is over."""
    cg.manual_seed(0)
    start = time.process_time()
    batches = DataLoader(TensorDataset(*datasets.fashion_mnist(folder)), 64, shuffle=True)
    model = network()
    optimizer = optim.Adam(model.parameters(), lr=2e-3)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * len(batches))
    for epoch in range(1, EPOCHS + 1):
        total = 0.0
        for images, labels in batches:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch}: mean training loss {total / len(batches):.3f}", flush=True)
    score = accuracy(model, *datasets.fashion_mnist(folder, train=False))
    print(f"test accuracy {score:.2%}, after {time.process_time() - start:.0f} s of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a small CNN on Fashion-MNIST.")
    parser.add_argument("folder", nargs="?", help="a folder with the four IDX files")
    main(parser.parse_args().folder)
