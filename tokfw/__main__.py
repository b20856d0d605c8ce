from tokfw.cli import main

main(prog_name="tokfw")
