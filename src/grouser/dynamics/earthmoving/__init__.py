"""How a rover's links, other than its wheels, press, plough and lift soil.

Each collision shape of such a link is called a tool. Pressed down, a tool meets Bekker's pressure, up to the soil's
bearing capacity. Sliding, it meets friction and Rankine's passive thrust of the soil in its way. A thin tool is a
plate, which carries the soil that it cuts under, and three or more plates of one link that touch are a bucket.
"""
