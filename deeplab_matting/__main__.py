from deeplab_matting.cli.main import main

main()
