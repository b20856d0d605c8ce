from tokfw_plugins.unigram._training_lattice import Lattice as Lattice
