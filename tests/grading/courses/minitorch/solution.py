import math


class Mul:
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return a * b

    @staticmethod
    def backward(ctx, d_output):
        a, b = ctx.saved_values
        return d_output * b, d_output * a


class Inv:
    @staticmethod
    def forward(ctx, a):
        ctx.save_for_backward(a)
        return 1 / a

    @staticmethod
    def backward(ctx, d_output):
        return -d_output / ctx.saved_values[0] ** 2


class Scalar:
    def __init__(self, data, *slopes):
        self.data, self.slopes, self.derivative = data, slopes, 0.0

    def __add__(self, other):
        other = other if isinstance(other, Scalar) else Scalar(other)
        return Scalar(self.data + other.data, (self, 1), (other, 1))

    def __sub__(self, other):
        return self + other * Scalar(-1)

    def __mul__(self, other):
        return Scalar(self.data * other.data, (self, other.data), (other, self.data))

    def __truediv__(self, other):
        return self * Scalar(1 / other.data, (other, -1 / other.data**2))

    def exp(self):
        return Scalar(math.exp(self.data), (self, math.exp(self.data)))

    def log(self):
        return Scalar(math.log(self.data), (self, 1 / self.data))

    def sigmoid(self):
        return Scalar(1) / ((Scalar(0) - self).exp() + 1)

    def backward(self, d_output=1.0):
        self.derivative += d_output
        for parent, slope in self.slopes:
            parent.backward(d_output * slope)
