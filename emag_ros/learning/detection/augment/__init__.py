"""Random views of stills. Users' cameras, light, skin and gloves differ from the footage's."""
