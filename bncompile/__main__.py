from bncompile.cli import main

main()
