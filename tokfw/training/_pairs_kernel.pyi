from tokfw.training._pairs import Pairs as Pairs
