from adaptnet.cli import main

main()
