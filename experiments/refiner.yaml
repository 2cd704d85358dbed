# The bundled default method. Its data and its recipe are in docs/model_card.md.
#   deeplab-matting train --config_file=experiments/refiner.yaml --model_dir=runs/refiner
# Cost: about 30 minutes on 2 cores with bfloat16 instructions.
model:
  type: refiner
data:
  records_dir: records/scenes
  crop_size: 128
  global_batch_size: 8
losses:
  laplacian: 0.3
  alpha_l1: 1.0
  visible_colour: 0.5
  weight_decay: 0.0
  pin_known: true
optimizer:
  type: muon
  learning_rate: 0.002
  warmup_steps: 100
  decoupled_weight_decay: 0.05
  clip_norm: 0.3
runtime:
  mixed_precision_dtype: bfloat16
trainer:
  train_steps: 23000
  steps_per_loop: 50
  checkpoint_interval: 500
  validation_interval: 2500
  validation_steps: 40
