from: en
to: es
train: {source: train.en, target: train.es}
valid: {source: valid.en, target: valid.es}
test: {source: test.en, target: test.es}
monolingual: {source: more.en, target: other.es}
vocabulary: {size: 256}
backward: &model
  width: 64
  hidden-width: 64
  encoder-layers: 1
  decoder-layers: 1
  heads: 2
  steps: 500
  batch-tokens: 256
  learning-rate: 0.005
  dropout: 0
  valid-every: 100
  save-every: 30
  log-every: 20
teacher: *model
teacher-tuned: &tuning {steps: 60, batch-tokens: 256, save-every: 10}
decode: {beam: 4}
student: *model
student-tuned: *tuning
