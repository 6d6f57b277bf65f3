import sys

from tests.real import framework_scenes, linux_scenes, windows_scenes

SCENES = linux_scenes.SCENES | windows_scenes.SCENES | framework_scenes.SCENES

for name in sys.argv[1:] or SCENES:
    if name not in SCENES:
        sys.exit(f"{name} is not a scene. They are: {', '.join(SCENES)}")
    print(f"{name}: {SCENES[name]().how_to_enter()}")
