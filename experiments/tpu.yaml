# Model 3 on eight TPU cores. Eight times the paper's batch, so an eighth of its steps, at a rate
# scaled by the square root.
#   deeplab-matting train --config_file=experiments/tpu.yaml --tpu=local \
#     --model_dir=gs://BUCKET/runs/tpu \
#     --params_override=data.records_dir=gs://BUCKET/records,init.checkpoint=gs://BUCKET/model.ckpt
# It needs the tensorflow-tpu wheel; see docs/training.md.
# Cost: 125,000 steps of 48 crops. It has not been run on a TPU.
model:
  context_aware:
    foreground_decoder: false
init:
  source: deeplab
batch_norm:
  freeze: none
  sync: true
  momentum: 0.997
data:
  records_dir: records/adobe
  global_batch_size: 48
  augmentation:
    rejpeg: false
    blur: false
optimizer:
  learning_rate: 0.002
  warmup_steps: 1000
runtime:
  distribution_strategy: tpu
  mixed_precision_dtype: bfloat16
trainer:
  train_steps: 125000
  steps_per_loop: 100
  validation_interval: 2000
