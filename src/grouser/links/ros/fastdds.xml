<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared memory has 0.5 MB, and loses most images on their way to a best-effort subscriber. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>room_for_images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="grouser" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>room_for_images</transport_id></userTransports>
    </rtps>
  </participant>
</profiles>
