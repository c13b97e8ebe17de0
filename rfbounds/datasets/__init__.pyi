from ._load import load as load
from ._mnist import Dataset as Dataset
from ._mnist import mnist as mnist
