class Stepper:
    pass
