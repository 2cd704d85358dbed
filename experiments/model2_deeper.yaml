# Table 3: model 2, deepened to about the size of model 3.
#   deeplab-matting train --config_file=experiments/model2_deeper.yaml --model_dir=runs/model2_deeper \
#     --params_override=init.checkpoint=deeplabv3_pascal_trainval_2018_01_04.tar.gz
# Cost: 1,000,000 steps of 6 crops on 117 M parameters; an accelerator job that we have not run.
model:
  context_aware:
    context_encoder: false
    foreground_decoder: false
    middle_units: 55  # our reading: the depth that gives the paper's 117.0 M parameters
init:
  source: deeplab
batch_norm:
  freeze: none  # the added units have no trained statistics to freeze
data:
  records_dir: records/adobe
  augmentation:
    rejpeg: false
    blur: false
losses:
  laplacian: 1.0
optimizer:
  learning_rate: 0.0007
trainer:
  train_steps: 1000000
