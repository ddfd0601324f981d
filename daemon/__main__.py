from agewatch.daemon.cli import main

main()
