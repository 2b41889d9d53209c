<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="body"><visual><geometry><box size="0.6 0.35 0.15"/></geometry></visual></link>
  <xacro:macro name="wheel" params="name x y">
    <joint name="${name}" type="continuous">
      <parent link="body"/><child link="${name}"/><origin xyz="${x} ${y} -0.15"/><axis xyz="0 1 0"/>
    </joint>
    <link name="${name}">
      <collision><origin rpy="${pi/2} 0 0"/><geometry><cylinder radius="0.12" length="0.1"/></geometry></collision>
    </link>
  </xacro:macro>
  <xacro:wheel name="a" x="0.25" y="0.3"/><xacro:wheel name="b" x="0.25" y="-0.3"/>
  <xacro:wheel name="c" x="-0.25" y="0.3"/><xacro:wheel name="d" x="-0.25" y="-0.3"/>
</robot>
