"""The stated limits of the spec language. Anything past one is refused before any work starts."""

FORMAT = 1
SPEC_BYTES = 1_000_000
NESTING = 16
EXTENDS_DEPTH = 16
SWEEP_KEYS = 64
SWEEP_RUNS = 1_000
DIMENSION = 1_024
LEARNED_DIMENSION = 64
FACTORS = 32
COMPONENTS = 1_024
HARMONIC_DEGREE = 64
TIME_STEPS = 100_000
ITERATIONS = 1_000
TRAINING_STEPS = 100_000_000
SAMPLES = 100_000_000
SEED = 2**32 - 1
# In the user's units. The compiler checks that float32 can square what they become in the model's.
SMALLEST = 1e-24
LARGEST = 1e24
