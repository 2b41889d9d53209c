"""The bundled onboard software: perception, localisation, maps, planning and control. It never sees the truth."""
