model:
  type: refiner
  refiner:
    width: 0.01
data:
  records_dir: records
  crop_size: 32
  global_batch_size: 2
losses:
  laplacian: 0.0
  alpha_l1: 1.0
  visible_colour: 0.5
  weight_decay: 0.0
optimizer:
  type: adamw
  learning_rate: 0.01
trainer:
  train_steps: 20
  steps_per_loop: 10
