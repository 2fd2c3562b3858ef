from .vectorizer import Vectorizer as Vectorizer
