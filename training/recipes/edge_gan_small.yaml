# Edge-GAN by the published method, small enough for one CPU core: random weights, unpaired pictures
# and its four losses alone. --data holds the `underwater_dark` pairs of EUVP, less any test pairs.
model: edge_gan
data:
  footage: .  # each scene goes to one side only
  clean: .
  validation: .
  validate_every: 50
  description: The dark pairs of EUVP (Islam et al., RA-L 2020), with no scene on both sides
  terms: EUVP states no terms.
design:
  channels: [16, 16, 16, 16, 16, 16]
  edge_input: true
  soft_norms: true
losses: {adversarial: 3, cycle: 10, identity: 5}
perceptual: {weight: 0.08, vgg: timm/vgg16.tv_in1k, block: 2}

size: 64
rescale: true
working_size: 64
batch_size: 2
steps: 850
learning_rate: 0.003
betas: [0.5, 0.99]
mixed_precision: true
checkpoint_every: 425
