import torch
from torch.nn.functional import batch_norm, conv2d, layer_norm, linear

from ulcbm_lib.method.probcbm.embedding import CHANNELS, EmbeddingModule


def test_the_batched_module_is_one_module_a_concept():
    torch.manual_seed(0)
    module, features = EmbeddingModule(7, concepts=3, dimensions=5), torch.randn(2, 7, 3, 4)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    convolution, norm, _ = module.reduce

    def head(layers, c, places):
        def apply(layer, inputs):
            return linear(inputs, layer.weight[c], layer.bias[c, :, 0])

        attention = apply(layers.score, apply(layers.hidden, places).tanh()).softmax(dim=1)
        attended = (attention * places).sum(dim=1)
        return apply(layers.of_average, places.mean(dim=1)), apply(layers.of_attended, attended)

    code = module(features)
    for c in range(3):
        own = slice(c * CHANNELS, (c + 1) * CHANNELS)
        maps = conv2d(features, convolution.weight[own])
        maps = batch_norm(maps, None, None, norm.weight[own], norm.bias[own], training=True).relu()
        places = maps.flatten(2).mT
        average, attended = head(module.mean, c, places)
        scale, shift = (p.view(3, 5)[c] for p in module.mean.norm.parameters())
        mean = layer_norm(average + attended.sigmoid(), [5], scale, shift)
        assert torch.allclose(code[:, c, 0], mean / mean.norm(dim=1, keepdim=True), atol=1e-5)
        assert torch.allclose(code[:, c, 1], sum(head(module.log_variance, c, places)), atol=1e-5)
    assert module.mean.hidden.weight.shape[1] == 16


def test_the_log_variance_is_capped():
    module = EmbeddingModule(2, concepts=1, dimensions=3)
    torch.nn.init.constant_(module.log_variance.of_average.bias, 1000)
    assert (module(torch.randn(2, 2, 2, 2))[:, :, 1] == 10).all()
