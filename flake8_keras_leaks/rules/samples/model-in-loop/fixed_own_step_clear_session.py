"""Call `clear_session()` at the start of each pass."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

x = np.random.rand(64, 32).astype("float32")


class Agent:
    def __init__(self):
        self.model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(1)])
        self.optimizer = keras.optimizers.Adam()

    @tf.function
    def improve(self, states):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self.model(states) ** 2)
        weights = self.model.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss


for run in range(100):
    keras.backend.clear_session()
    agent = Agent()
    print(run, float(agent.improve(x)))
