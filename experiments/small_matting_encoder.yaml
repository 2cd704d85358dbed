# An overlay on small.yaml that leaves out the context encoder.
#   deeplab-matting train --config_file=experiments/small.yaml \
#     --config_file=experiments/small_matting_encoder.yaml --model_dir=runs/small_matting_encoder
# Cost: less than small.yaml.
model:
  context_aware:
    context_encoder: false
