from senone.cli import main

main()
